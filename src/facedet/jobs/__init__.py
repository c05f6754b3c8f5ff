"""The work around detection: folders, drawing, cropping, anonymising, video and tracking."""
