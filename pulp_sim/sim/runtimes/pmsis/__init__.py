"""The services behind the PMSIS calls: the team, the DMA, the heap, the counters and the console."""
