# Installs from CRAN whatever the named fields of DESCRIPTION list and this machine lacks.
entries <- trimws(unlist(strsplit(read.dcf("DESCRIPTION", commandArgs(TRUE)), ",")))
packages <- sub("[ (].*", "", entries)
least <- ifelse(grepl(">=", entries), gsub(".*>=|[ )]", "", entries), "0.0")
lacking <- function() {
  is_ready <- function(name, version) nzchar(system.file(package = name)) && packageVersion(name) >= version
  packages[!mapply(is_ready, packages, least)]
}
if (length(lacking())) {
  if (identical(getOption("repos")[["CRAN"]], "@CRAN@")) chooseCRANmirror(ind = 1)
  install.packages(lacking(), Ncpus = 2)
}
if (length(lacking())) stop("could not install ", toString(lacking()))
