# Neither paper uses this task, so the defaults in conf/algorithm apply.
