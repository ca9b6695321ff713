# Times cits beside whichever of its peers are installed.
source("bench/common.R")
set.seed(1)

if (has("bnlearn")) {
  x <- ring_series(5000, 100, 3)
  compare("100 variables x 3 lags x 5,000 rows", "bnlearn fast.iamb per target", function() cits(x, 3), function() {
    windows <- as.data.frame(embed(x, 4))
    for (target in 1:100) {
      bnlearn::learn.mb(windows[c(target, 101:400)], names(windows)[target], method = "fast.iamb", test = "zf")
    }
  })
}

z <- matrix(rnorm(2000), 1000)
x <- rowSums(z) + rnorm(1000)
y <- z[, 1]^2 + rnorm(1000)
kernel_test <- function() ci_test(x, y, z, test = "hsic")
if (has("RCIT")) compare("One kernel test", "RCoT", kernel_test, function() RCIT::RCoT(x, y, z))
if (has("kpcalg")) {
  compare("One kernel test", "kpcalg hsic.perm", kernel_test, function() {
    kpcalg::kernelCItest(1, 2, 3:4, list(data = cbind(x, y, z), ic.method = "hsic.perm"))
  })
}
