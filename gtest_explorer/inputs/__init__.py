"""What did this read, and has it changed?"""
