"""What can be done with a job: submit, find, decide, give out and erase, and the sweep that tidies up."""
