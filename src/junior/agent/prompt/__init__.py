"""What the model reads. Start at `system_prompt`, and at `input_parts` for the parts of each input."""
