rankweave_folder(import
    SOURCES catalog.c described.c described_comms.c described_lists.c described_messages.c
        described_ranks.c described_threads.c details_store.c finish.c flow_binding.c foreign.c
        intake.c joined_details.c nesting.c pairing.c sorter.c space.c tape.c tape_reader.c translation.c
    USES rankweave_json_text rankweave_labels)
