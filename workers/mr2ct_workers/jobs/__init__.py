"""What can be done with a job: submit, approve, erase, and the sweep that tidies up."""
