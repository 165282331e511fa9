"""The hardware as a binary of the SDK sees it: registers, CSRs and interrupts."""
