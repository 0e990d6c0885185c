rankweave_folder(clocks
    SOURCES clock_graph.c clock_model.c clock_smoother.c sync_points.c
    USES rankweave_model m)
