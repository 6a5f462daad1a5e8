"""The SVM with a smoothed discriminant image of Seredin and Mottl."""
