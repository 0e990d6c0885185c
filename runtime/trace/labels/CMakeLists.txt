rankweave_folder(labels
    SOURCES label.c layout.c layout_rules.c
    USES rankweave_model)
