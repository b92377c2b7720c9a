"""Jobs: previewing, submitting, following and downloading analyses."""
