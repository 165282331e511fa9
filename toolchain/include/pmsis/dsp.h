/* The SDK's names for PULP's builtins. */
#pragma once

/* These are other names for a builtin. */
#define __ISFC __builtin_pulp_IsFc
#define __SPRREAD __builtin_pulp_spr_read
#define __SPRREAD_VOL __builtin_pulp_spr_read_vol
#define __SPRWRITE __builtin_pulp_spr_write
#define __SPRBITSET __builtin_pulp_spr_bit_set
#define __SPRBITCLR __builtin_pulp_spr_bit_clr
#define __SPRREADTHENWRITE __builtin_pulp_read_then_spr_write
#define __SPRREADTHENBITSET __builtin_pulp_read_then_spr_bit_set
#define __SPRREADTHENBITCLR __builtin_pulp_read_then_spr_bit_clr
#define __READ_BASE_OFF_VOL __builtin_pulp_OffsetedRead
#define __READ_BASE_OFF_HALF_VOL __builtin_pulp_OffsetedReadHalf
#define __READ_BASE_OFF_BYTE_VOL __builtin_pulp_OffsetedReadByte
#define __WRITE_BASE_OFF_VOL __builtin_pulp_OffsetedWrite
#define __WRITE_BASE_OFF_HALF_VOL __builtin_pulp_OffsetedWriteHalf
#define __WRITE_BASE_OFF_BYTE_VOL __builtin_pulp_OffsetedWriteByte
#define __PACK2 __builtin_pulp_pack2
#define __PACKU2 __builtin_pulp_pack2
#define __PACK4 __builtin_pulp_pack4
#define __PACKU4 __builtin_pulp_pack4
#define __MAX __builtin_pulp_maxsi
#define __MIN __builtin_pulp_minsi
#define __CLIP_R __builtin_pulp_clip_r
#define __CLIPU_R __builtin_pulp_clipu_r
#define __FF1 __builtin_pulp_ff1
#define __FL1 __builtin_pulp_fl1
#define __CLB __builtin_pulp_clb
#define __MULS __builtin_pulp_muls
#define __MULU __builtin_pulp_mulu
#define __MULHHS __builtin_pulp_mulhhs
#define __MULHHU __builtin_pulp_mulhhu
#define __MULSN __builtin_pulp_mulsN
#define __MULUN __builtin_pulp_muluN
#define __MULHHSN __builtin_pulp_mulhhsN
#define __MULHHUN __builtin_pulp_mulhhuN
#define __MAX2 __builtin_pulp_max2
#define __MAX4 __builtin_pulp_max4
#define __MAXU2 __builtin_pulp_maxu2
#define __MAXU4 __builtin_pulp_maxu4
#define __MIN2 __builtin_pulp_min2
#define __MIN4 __builtin_pulp_min4
#define __MINU2 __builtin_pulp_minu2
#define __MINU4 __builtin_pulp_minu4
#define __ABS2 __builtin_pulp_abs2
#define __ABS4 __builtin_pulp_abs4
#define __NEG2 __builtin_pulp_neg2
#define __NEG4 __builtin_pulp_neg4
#define __ADD2 __builtin_pulp_add2
#define __ADD4 __builtin_pulp_add4
#define __SUB2 __builtin_pulp_sub2
#define __SUB4 __builtin_pulp_sub4
#define __AVG2 __builtin_pulp_avg2
#define __AVG4 __builtin_pulp_avg4
#define __AVGU2 __builtin_pulp_avgu2
#define __AVGU4 __builtin_pulp_avgu4
#define __AND2 __builtin_pulp_and2
#define __AND4 __builtin_pulp_and4
#define __OR2 __builtin_pulp_or2
#define __OR4 __builtin_pulp_or4
#define __EXOR2 __builtin_pulp_exor2
#define __EXOR4 __builtin_pulp_exor4
#define __SRL2 __builtin_pulp_srl2
#define __SRL4 __builtin_pulp_srl4
#define __SRA2 __builtin_pulp_sra2
#define __SRA4 __builtin_pulp_sra4
#define __SLL2 __builtin_pulp_sll2
#define __SLL4 __builtin_pulp_sll4
#define __DOTP2 __builtin_pulp_dotsp2
#define __DOTP4 __builtin_pulp_dotsp4
#define __DOTPSC2 __builtin_pulp_dotspsc2
#define __DOTPSC4 __builtin_pulp_dotspsc4
#define __DOTPU2 __builtin_pulp_dotup2
#define __DOTPU4 __builtin_pulp_dotup4
#define __DOTPUSC2 __builtin_pulp_dotupsc2
#define __DOTPUSC4 __builtin_pulp_dotupsc4
#define __DOTPUS2 __builtin_pulp_dotusp2
#define __DOTPUS4 __builtin_pulp_dotusp4
#define __DOTPUSSC2 __builtin_pulp_dotuspsc2
#define __DOTPUSSC4 __builtin_pulp_dotuspsc4
#define __SUMDOTP2 __builtin_pulp_sdotsp2
#define __SUMDOTP4 __builtin_pulp_sdotsp4
#define __SUMDOTPSC2 __builtin_pulp_sdotspsc2
#define __SUMDOTPSC4 __builtin_pulp_sdotspsc4
#define __SUMDOTPU2 __builtin_pulp_sdotup2
#define __SUMDOTPU4 __builtin_pulp_sdotup4
#define __SUMDOTPUSC2 __builtin_pulp_sdotupsc2
#define __SUMDOTPUSC4 __builtin_pulp_sdotupsc4
#define __SUMDOTPUS2 __builtin_pulp_sdotusp2
#define __SUMDOTPUS4 __builtin_pulp_sdotusp4
#define __SUMDOTPUSSC2 __builtin_pulp_sdotuspsc2
#define __SUMDOTPUSSC4 __builtin_pulp_sdotuspsc4
#define __CPLXMULS __builtin_pulp_cplxmuls
#define __CPLXMULSDIV2 __builtin_pulp_cplxmulsdiv2
#define __CPLXMULSDIV4 __builtin_pulp_cplxmulsdiv4
#define __CPLXCONJ __builtin_pulp_cplx_conj
#define __SUB2ROTMJ __builtin_pulp_sub2rotmj
#define __ADD2DIV2 __builtin_pulp_add2div2
#define __ADD2DIV4 __builtin_pulp_add2div4
#define __SUB2DIV2 __builtin_pulp_sub2div2
#define __SUB2DIV4 __builtin_pulp_sub2div4
#define __BITEXTRACT __builtin_pulp_bextract
#define __BITEXTRACTU __builtin_pulp_bextractu
#define __ADDNORM __builtin_pulp_addN
#define __ADDNORM_REG __builtin_pulp_addN_r
#define __ADDROUNDNORM_REG __builtin_pulp_addRN_r
#define __ADDNORMU __builtin_pulp_adduN
#define __ADDNORMU_REG __builtin_pulp_adduN_r
#define __ADDROUNDNORMU_REG __builtin_pulp_adduRN_r
#define __SUBNORM __builtin_pulp_subN
#define __SUBNORM_REG __builtin_pulp_subN_r
#define __SUBROUNDNORM_REG __builtin_pulp_subRN_r
#define __SUBNORMU __builtin_pulp_subuN
#define __SUBNORMU_REG __builtin_pulp_subuN_r
#define __SUBROUNDNORMU_REG __builtin_pulp_subuRN_r

/* These take the sum first. */
#define __MAC(sum, a, b) __builtin_pulp_mac(a, b, sum)
#define __MSU(sum, a, b) __builtin_pulp_msu(a, b, sum)
#define __MACS(sum, a, b) __builtin_pulp_macs(a, b, sum)
#define __MACU(sum, a, b) __builtin_pulp_macu(a, b, sum)
#define __MACHHS(sum, a, b) __builtin_pulp_machhs(a, b, sum)
#define __MACHHU(sum, a, b) __builtin_pulp_machhu(a, b, sum)
#define __MACSN(sum, a, b, n) __builtin_pulp_macsN(a, b, sum, n)
#define __MACSRN(sum, a, b, n) __builtin_pulp_macsRN(a, b, sum, n, 1 << ((n) - 1))
#define __MACUN(sum, a, b, n) __builtin_pulp_macuN(a, b, sum, n)
#define __MACURN(sum, a, b, n) __builtin_pulp_macuRN(a, b, sum, n, 1 << ((n) - 1))
#define __MACHHSN(sum, a, b, n) __builtin_pulp_machhsN(a, b, sum, n)
#define __MACHHSRN(sum, a, b, n) __builtin_pulp_machhsRN(a, b, sum, n, 1 << ((n) - 1))
#define __MACHHUN(sum, a, b, n) __builtin_pulp_machhuN(a, b, sum, n)
#define __MACHHURN(sum, a, b, n) __builtin_pulp_machhuRN(a, b, sum, n, 1 << ((n) - 1))

/* These round to nearest as they shift right by `n`. */
#define __MULSRN(a, b, n) __builtin_pulp_mulsRN(a, b, n, 1 << ((n) - 1))
#define __MULURN(a, b, n) __builtin_pulp_muluRN(a, b, n, 1 << ((n) - 1))
#define __MULHHSRN(a, b, n) __builtin_pulp_mulhhsRN(a, b, n, 1 << ((n) - 1))
#define __MULHHURN(a, b, n) __builtin_pulp_mulhhuRN(a, b, n, 1 << ((n) - 1))
#define __ADDROUNDNORM(a, b, n) __builtin_pulp_addRN(a, b, n, 1 << ((n) - 1))
#define __SUBROUNDNORM(a, b, n) __builtin_pulp_subRN(a, b, n, 1 << ((n) - 1))
#define __ROUNDNORM(a, n) __ADDROUNDNORM(a, 0, n)
#define __ROUNDNORM_REG(a, n) __ADDROUNDNORM_REG(a, 0, n)
#define __ADDROUNDNORMU(a, b, n) __builtin_pulp_adduRN(a, b, n, 1 << ((n) - 1))
#define __SUBROUNDNORMU(a, b, n) __builtin_pulp_subuRN(a, b, n, 1 << ((n) - 1))
#define __ROUNDNORMU(a, n) __ADDROUNDNORMU(a, 0, n)
#define __ROUNDNORMU_REG(a, n) __ADDROUNDNORMU_REG(a, 0, n)

/* These take a number of bits, and the lowest of a field. In a _R form neither need be a constant. */
#define PULP_SIM_MASK(bits, lowest) (~0u >> (32 - (bits)) << (lowest))
#define PULP_SIM_FIELD_IN_REGISTER(bits, lowest) ((((bits) - 1) & 31) << 5 | ((lowest) & 31))
#define __CLIP(a, bits) __builtin_pulp_clip(a, -(1 << (bits)), (1 << (bits)) - 1)
#define __CLIPU(a, bits) __builtin_pulp_clipu(a, 0, (1 << (bits)) - 1)
#define __BITSET(a, bits, lowest) __builtin_pulp_bset(a, PULP_SIM_MASK(bits, lowest))
#define __BITCLR(a, bits, lowest) __builtin_pulp_bclr(a, ~PULP_SIM_MASK(bits, lowest))
#define __BITINSERT(into, a, bits, lowest)                                                                   \
    __builtin_pulp_binsert(into, ~PULP_SIM_MASK(bits, lowest), a, PULP_SIM_MASK(bits, lowest), lowest)
#define __BITSET_R(a, bits, lowest) __builtin_pulp_bset_r(a, PULP_SIM_FIELD_IN_REGISTER(bits, lowest))
#define __BITSET_R_SAFE __BITSET_R
#define __BITCLR_R(a, bits, lowest) __builtin_pulp_bclr_r(a, PULP_SIM_FIELD_IN_REGISTER(bits, lowest))
#define __BITCLR_R_SAFE __BITCLR_R
#define __BITEXTRACT_R(a, bits, lowest) __builtin_pulp_bextract_r(a, PULP_SIM_FIELD_IN_REGISTER(bits, lowest))
#define __BITEXTRACT_R_SAFE __BITEXTRACT_R
#define __BITEXTRACTU_R(a, bits, lowest)                                                                     \
    __builtin_pulp_bextractu_r(a, PULP_SIM_FIELD_IN_REGISTER(bits, lowest))
#define __BITEXTRACTU_R_SAFE __BITEXTRACTU_R
#define __BITINSERT_R(into, a, bits, lowest)                                                                 \
    __builtin_pulp_binsert_r(into, a, PULP_SIM_FIELD_IN_REGISTER(bits, lowest))
#define __BITINSERT_R_SAFE __BITINSERT_R

#define __ROTR(a) __builtin_pulp_rotr(a, 1)
#define __COREID() pi_core_id()
#define __CLUSTERID() pi_cluster_id()
#define __NCORE() pi_cl_cluster_nb_cores()
#define __builtin_pulp_CoreId pi_core_id
#define __builtin_pulp_ClusterId pi_cluster_id
#define __builtin_pulp_CoreCount pi_cl_cluster_nb_cores
