"""Training the reaction-diffusion denoiser on a CPU, with gradients written out by hand."""
