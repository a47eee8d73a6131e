// Linear elasticity in 3D as libCEED's QFunctions, since its gallery has none. LAMBDA and MU are defined before this.
#include <ceed/types.h>

// From the Jacobian, as [dir][coordinate], and the weight, to the volume and the inverse, as [dir][coordinate].
CEED_QFUNCTION(ElasticityBuild)(void *context, const CeedInt Q, const CeedScalar *const *in, CeedScalar *const *out) {
  for (CeedInt point = 0; point < Q; point++) {
    CeedScalar J[3][3], cofactors[3][3], determinant = 0;
    for (int k = 0; k < 9; k++) J[k / 3][k % 3] = in[0][k * Q + point];
    for (int k = 0; k < 9; k++) {
      const int a = (k / 3 + 1) % 3, b = (k / 3 + 2) % 3, c = (k + 1) % 3, d = (k + 2) % 3;
      cofactors[k / 3][k % 3] = J[a][c] * J[b][d] - J[a][d] * J[b][c];
    }
    for (int k = 0; k < 3; k++) determinant += J[0][k] * cofactors[0][k];
    out[0][point] = in[1][point] * determinant;
    for (int k = 0; k < 9; k++) out[0][(1 + k) * Q + point] = cofactors[k / 3][k % 3] / determinant;
  }
  return 0;
}

// Derivatives are [dir][comp].
CEED_QFUNCTION(ElasticityApply)(void *context, const CeedInt Q, const CeedScalar *const *in, CeedScalar *const *out) {
  for (CeedInt point = 0; point < Q; point++) {
    CeedScalar inverse[3][3], grad[3][3], stress[3][3];
    for (int k = 0; k < 9; k++) inverse[k / 3][k % 3] = in[1][(1 + k) * Q + point];
    for (int comp = 0; comp < 3; comp++) {
      const CeedScalar *du = in[0] + comp * Q + point;
      for (int x = 0; x < 3; x++) grad[comp][x] = du[0] * inverse[0][x] + du[3 * Q] * inverse[1][x] + du[6 * Q] * inverse[2][x];
    }
    const CeedScalar mu = MU * in[1][point], pressure = LAMBDA * in[1][point] * (grad[0][0] + grad[1][1] + grad[2][2]);
    for (int comp = 0; comp < 3; comp++) {
      for (int x = 0; x < comp; x++) stress[comp][x] = stress[x][comp] = mu * (grad[comp][x] + grad[x][comp]);
      stress[comp][comp] = 2 * mu * grad[comp][comp] + pressure;
    }
    for (int k = 0; k < 9; k++) {
      const CeedScalar *row = inverse[k / 3], *flux = stress[k % 3];
      out[0][k * Q + point] = row[0] * flux[0] + row[1] * flux[1] + row[2] * flux[2];
    }
  }
  return 0;
}
