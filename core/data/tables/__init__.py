"""Tables that label pictures, and tables that hold their pixels."""
