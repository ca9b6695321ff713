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
