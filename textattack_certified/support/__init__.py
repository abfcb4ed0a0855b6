"""What every layer needs: errors, messages, files, downloads and processes."""
