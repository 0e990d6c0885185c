target_sources(rankweave_analysis PRIVATE blame.c)
