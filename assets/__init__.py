"""The icon, and the demo pictures with their licences."""
