"""Speed and memory, each measured beside its baseline in one run. See docs/performance.md."""
