install_subdir('hindcast', install_dir: get_option('includedir'))
