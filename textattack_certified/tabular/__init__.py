"""Tables from users' files and from Python objects, whatever their columns mean."""
