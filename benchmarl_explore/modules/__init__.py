"""Parts with weights or statistics."""
