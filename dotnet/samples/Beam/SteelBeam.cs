namespace Ashlar.Beam;

/// <summary>
/// A steel beam, 1 m long and 0.1 m square, of trilinear cubes. One end is clamped, and its nodes are left out. The
/// others are numbered slice by slice, so a range of them is a piece of the beam.
/// </summary>
internal sealed class SteelBeam(int across)
{
    private const int Slenderness = 10, Corners = 8, Axes = 3;
    private const double Length = 1, Depth = Length / Slenderness;
    private const double Young = 210e9, Poisson = 0.3, WeightDensity = 7850 * 9.81;

    /// <summary>Euler and Bernoulli's sag of the tip, in metres.</summary>
    public static double TheoreticalSag => 1.5 * WeightDensity * Math.Pow(Length, 4) / (Young * Depth * Depth);

    public long Nodes => Along * NodesOfSlice;

    public long Elements => Along * across * across;

    private long Along => (long)Slenderness * across;

    private long NodesOfSlice => (across + 1L) * (across + 1);

    private double Side => Depth / across;

    public IEnumerable<double> Position(long node) => Place(node).Select(steps => steps * Side);

    /// <summary>The force on a node, which bears an eighth of each cube that it touches.</summary>
    public double[] Weight(long node)
    {
        long[] place = Place(node), ends = [Along, across, across];
        int faces = Enumerable.Range(0, Axes).Count(axis => place[axis] % ends[axis] == 0);
        return [0, 0, -WeightDensity * Math.Pow(Side, Axes) / (1 << faces)];
    }

    /// <summary>A block of the stiffness for each pair of free corners of these elements.</summary>
    public (long[] Rows, long[] Columns, double[] Blocks) Triplets(IEnumerable<long> elements)
    {
        double[][] blocksOfPairs = [.. Enumerable.Range(0, Corners * Corners).Select(Block)];
        List<long> rows = [], columns = [];
        List<double> blocks = [];
        foreach (long element in elements)
        {
            for (int pair = 0; pair < Corners * Corners; pair++)
            {
                long row = Node(element, pair / Corners), column = Node(element, pair % Corners);
                if (row >= 0 && column >= 0)
                {
                    rows.Add(row);
                    columns.Add(column);
                    blocks.AddRange(blocksOfPairs[pair]);
                }
            }
        }

        return ([.. rows], [.. columns], [.. blocks]);
    }

    private static int Bit(int corner, int axis) => (corner >> axis) & 1;

    /// <summary>The steps from the clamped corner to a node, along each axis.</summary>
    private long[] Place(long node) =>
        [1 + (node / NodesOfSlice), node % NodesOfSlice / (across + 1), node % (across + 1)];

    /// <summary>It is negative for a clamped node.</summary>
    private long Node(long element, int corner)
    {
        long x = (element / across / across) + Bit(corner, 0);
        long y = (element / across % across) + Bit(corner, 1);
        long z = (element % across) + Bit(corner, 2);
        return ((x - 1) * NodesOfSlice) + (y * (across + 1)) + z;
    }

    private double[] Block(int pair)
    {
        const double Lambda = Young * Poisson / ((1 + Poisson) * (1 - (2 * Poisson))), Mu = Young / (2 * (1 + Poisson));
        int corner = pair / Corners, other = pair % Corners;

        // The integral of one corner's slope along an axis, times the other's along another, has a factor for each.
        double Factor(int axis, int first, int second)
        {
            double own = (2 * Bit(corner, axis)) - 1, theirs = (2 * Bit(other, axis)) - 1;
            return (axis == first, axis == second) switch
            {
                (true, true) => own * theirs,
                (true, false) => own / 2,
                (false, true) => theirs / 2,
                _ => own == theirs ? 1.0 / 3 : 1.0 / 6,
            };
        }

        double Slopes(int first, int second) =>
            Side * Factor(0, first, second) * Factor(1, first, second) * Factor(2, first, second);
        double trace = Slopes(0, 0) + Slopes(1, 1) + Slopes(2, 2);
        return
        [
            .. from i in Enumerable.Range(0, Axes)
               from j in Enumerable.Range(0, Axes)
               select (Lambda * Slopes(i, j)) + (Mu * (Slopes(j, i) + (i == j ? trace : 0))),
        ];
    }
}
