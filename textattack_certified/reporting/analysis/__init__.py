"""What a report finds in the records: broken certificates, lost ones, and common swaps."""
