rankweave_folder(pipeline
    SOURCES align.c barriers.c collect.c common_ends.c cutter.c description.c emit.c
        excerpt_writer.c infer.c job.c link.c matcher.c naming.c notes.c output_facts.c pipeline.c
        repair.c selection.c showing.c summary.c timeline.c window.c
    USES rankweave_clocks rankweave_formats rankweave_nccl)
