"""Events, the topology, the processors and the two runners."""
