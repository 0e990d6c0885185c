rankweave_folder(status
    SOURCES diagnosis.c examination.c rank_status.c status_json.c status_text.c wait_graph.c
        window_waits.c
    USES rankweave_input)
