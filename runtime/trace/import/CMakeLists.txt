target_sources(rankweave_trace PRIVATE
    catalog.c
    details_store.c
    finish.c
    foreign.c
    intake.c
    nesting.c
    pairing.c
    sorter.c
    space.c
    tape.c
    tape_reader.c
    translation.c)
