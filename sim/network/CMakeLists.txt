add_subdirectory(clos)
add_subdirectory(tap)
