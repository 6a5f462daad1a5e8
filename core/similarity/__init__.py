"""The trainable similarity of Paclík, Novovičová and Duin."""
