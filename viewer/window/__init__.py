"""The Qt window, a folder per page."""
