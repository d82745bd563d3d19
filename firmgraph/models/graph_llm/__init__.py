"""The graph-language model, after InterCorpRel-LLM (Sun et al.)."""
