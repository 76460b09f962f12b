"""The queue, decisions, undo and when to stop. No Qt."""
