# The kernel test's level and power on 1,000 rows with 2 conditions, beside the peers that are installed.
source("bench/common.R")

effects <- list(
  none = function(x) 0, line = function(x) 0.1 * x, bowl = function(x) 0.06 * x^2, kink = function(x) 0.16 * abs(x),
  wave = function(x) 0.2 * sin(2 * x), spread = function(x) (1 + tanh(x)) * rnorm(1000, sd = 0.35)
)
tests <- list(cits = function(x, y, z) ci_test(x, y, z, test = "hsic")$p.value)
if (has("RCIT")) tests$RCoT <- function(x, y, z) RCIT::RCoT(x, y, z)$p
if (has("kpcalg")) {
  tests$hsic.perm <- function(x, y, z) {
    kpcalg::kernelCItest(1, 2, 3:4, list(data = cbind(x, y, z), ic.method = "hsic.perm"))
  }
}
runs <- as.integer(c(commandArgs(TRUE), 100)[1])

rejections <- function(effect) {
  rowMeans(do.call(cbind, parallel::mclapply(seq_len(runs), function(seed) {
    set.seed(seed)
    z <- matrix(rnorm(2000), 1000)
    x <- tanh(z[, 1]) + 0.5 * z[, 2] + rnorm(1000)
    y <- sin(z[, 1]) + 0.5 * z[, 2] + effect(x) + rnorm(1000)
    vapply(tests, function(test) test(x, y, z) <= 0.05, NA)
  })))
}
print(sapply(effects, rejections))
