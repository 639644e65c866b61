"""Reading and writing submissions, whatever their track. Nothing here sees the ground truth."""
