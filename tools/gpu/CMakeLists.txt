target_sources(rankweave_analysis PRIVATE classify.c)
