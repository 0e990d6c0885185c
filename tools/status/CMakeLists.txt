rankweave_folder(status
    SOURCES diagnosis.c examination.c flight_diagnosis.c flight_dumps.c flight_files.c
        flight_status.c flight_waits.c python_status.c rank_status.c status_json.c status_text.c
        wait_graph.c window_waits.c
    USES rankweave_cpython rankweave_input)
