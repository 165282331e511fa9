"""The one model of the cluster's hardware. pmsis/ drives it by services, and devices/ by registers."""
