"""The Regions page: prototypes and the regions that they selected."""
