"""Multi-CAST: spoken texts annotated with GRAID and RefIND."""
