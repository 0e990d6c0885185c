rankweave_folder(json_text
    SOURCES call_fields.c json_details.c json_losses.c json_numbers.c json_text.c json_values.c
        time_fields.c whole_run.c
    USES rankweave_model rankweave_jansson m)
