"""What a person decided: the project, its edits and files, and the study that follows from it."""
