"""What labelling and graph-building tools export."""
