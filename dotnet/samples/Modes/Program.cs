// Finds the first modes of a cantilever, compares their frequencies with beam theory, and draws them to an SVG file.
using Ashlar.Modes;
using NVMathNet;
using NVMathNet.Sparse;

// The roots of cos(r) cosh(r) = -1 give Euler and Bernoulli's frequencies.
double[] roots = [1.87510407, 4.69409113, 7.85475744, 10.99554073];

using CsrMatrix<double> stiffness = Cantilever.Assemble(Cantilever.Stiffness);
using CsrMatrix<double> mass = Cantilever.Assemble(Cantilever.Mass);
using var clamp = new DirichletConditions<double>(stiffness, Cantilever.ClampedUnknowns);

// With no mass, the clamped unknowns add no modes of their own.
clamp.Eliminate(mass, diagonal: 0);
using EigenResult<double> modes = SparseEigen.Lowest(stiffness, roots.Length, mass);
Console.WriteLine($"{stiffness.Rows} unknowns on {CudaDevice.GetCurrent().Name}. {modes.Description}");

double[] frequencies = [.. modes.Values.Select(value => Math.Sqrt(value) / (2 * Math.PI))];
Console.WriteLine("Mode  Found, Hz  Theory, Hz  Difference");
for (int mode = 0; mode < roots.Length; mode++)
{
    double theory = Cantilever.TheoreticalFrequency(roots[mode]);
    double found = frequencies[mode];
    Console.WriteLine($"{mode + 1,4} {found,10:F2} {theory,11:F2} {(found / theory) - 1,11:P2}");
}

string path = args.Length > 0 ? args[0] : "modes.svg";
double[][] shapes = [.. modes.Vectors.Buffer.ToArray().Chunk((int)stiffness.Rows)];
Drawing.Of(shapes, frequencies).Save(path);
Console.WriteLine($"The shapes are in {path}.");
return modes.Converged ? 0 : 1;
