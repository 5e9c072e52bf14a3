"""Resumable jobs over manifests."""
