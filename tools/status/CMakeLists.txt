rankweave_folder(status
    SOURCES diagnosis.c standing.c wait_graph.c
    USES rankweave_pipeline)
