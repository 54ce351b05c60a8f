"""Reading the words out of a document, whole or as it arrives, with their places in the source."""
