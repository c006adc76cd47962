"""The face's landmarks as markers, and what each piece of the head is taken for."""
