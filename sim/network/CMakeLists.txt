add_subdirectory(clos)
