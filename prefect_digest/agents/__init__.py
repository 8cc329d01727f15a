"""Jobs in which a model chooses the steps: LangChain's agent, held to our tools, gate and record."""
